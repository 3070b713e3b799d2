"""Fine-tuning, sampling and copy screening beside the usual way. Loading the model is timed."""

import os
import subprocess
import sys
import tempfile

import inputs
import Levenshtein
import numpy as np
import torch
import transformers
from scipy.stats import ks_2samp
from timing import alone, row
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

import traitlab as tl
from traitlab.core import devices
from traitlab.data.pools import starter_pool
from traitlab.items.prediction.similarity import nearest_items
from traitlab.items.pretrained import locate
from traitlab.items.writing import descent, language, pattern, sampling, tuning

LABELS = ["Extraversion", "Neuroticism", "Pessimism", "Egoism", "Joviality"]
# Each library's switch for running as on a processor with neither bfloat16 nor VNNI.
AVX2 = {
    "ONEDNN_MAX_CPU_ISA": "AVX2",
    "FBGEMM_ENABLE_INSTRUCTIONS": "AVX2",
    "MKL_ENABLE_INSTRUCTIONS": "AVX2",
    "ATEN_CPU_CAPABILITY": "avx2",
}


def examples():
    return map(pattern.paper_examples, tuning.split_by_stem(starter_pool().items, seed=0))


def tune_ours(folder):
    learnt, held_out = examples()
    model = language.load(locate(tuning.GPT2))
    rows, checked = (
        [[*row, model.tokenizer.eos_token_id] for row in model.encode(texts)]
        for texts in (learnt, held_out)
    )
    batches = [[rows[n] for n in b] for b in descent.like_lengths(rows, np.random.default_rng(0))]
    losses = descent.train(model, batches, checked, 5e-4, checks=[len(batches)])
    model.network.save_pretrained(folder)
    model.tokenizer.save_pretrained(folder)
    return losses["held_out"].iloc[-1]


def tune_trainer():
    tokenizer = AutoTokenizer.from_pretrained(locate(tuning.GPT2), pad_token="<|endoftext|>")
    learnt, held_out = ([f"<|endoftext|>{t}<|endoftext|>" for t in texts] for texts in examples())

    def collate(texts):
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        batch["labels"] = batch["input_ids"].where(batch["attention_mask"] == 1, -100)
        return batch

    network = AutoModelForCausalLM.from_pretrained(locate(tuning.GPT2))
    with tempfile.TemporaryDirectory() as folder:
        settings = TrainingArguments(
            folder,
            num_train_epochs=1,
            per_device_train_batch_size=20,  # as many steps as traitlab takes
            learning_rate=5e-4,
            warmup_steps=3,
            bf16=devices.has_bfloat16(),
            use_cpu=devices.device() == "cpu",
            save_strategy="no",
            disable_tqdm=True,
            remove_unused_columns=False,
        )
        trainer = Trainer(network, settings, collate, learnt)
        trainer.remove_callback(transformers.PrinterCallback)
        trainer.train()
        network.save_pretrained(folder)
    with torch.no_grad():
        return network.eval()(**collate(held_out).to(network.device)).loss.item()


def prompts(n):
    return [pattern.paper_prompt([label]) for label in LABELS for _ in range(n // len(LABELS))]


def write_ours(folder, n):
    return sampling.sample(language.load(folder), prompts(n), 0.9)["text"].tolist()


def write_generate(folder, n, batch_size):
    dtype = torch.bfloat16 if devices.has_bfloat16() else torch.float32
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(
        folder, pad_token="<|endoftext|>", padding_side="left"
    )
    network = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype).to(devices.device())
    asked, texts = [f"<|endoftext|>{prompt}" for prompt in prompts(n)], []
    for start in range(0, n, batch_size):
        batch = tokenizer(asked[start : start + batch_size], padding=True, return_tensors="pt")
        tokens = network.generate(
            **batch.to(network.device),
            do_sample=True,
            temperature=0.9,
            top_k=0,
            max_new_tokens=sampling.MAX_TOKENS,
            pad_token_id=tokenizer.eos_token_id,
        )
        texts += tokenizer.batch_decode(
            tokens[:, batch["input_ids"].shape[1] :], skip_special_tokens=True
        )
    return texts


def nearest_ours(texts, pool):
    return nearest_items(texts, pool)["nearest_item"].tolist()


def nearest_loop(texts, pool):
    return [
        max(pool, key=lambda item: 1 - Levenshtein.distance(text, item) / max(len(text), len(item)))
        for text in texts
    ]


def propose(limits):
    """Include the imports, which also must come after the limits are set."""
    code = "import traitlab as tl; print(len(tl.write_scale('Envy: resenting others').scale))"
    done = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | limits, check=True, stdout=subprocess.PIPE
    )
    return int(done.stdout)


def quiet():
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


def rows(_):
    tl.open_writer()  # the download is not timed
    for name, limits in {"": {}, ", AVX2 only": AVX2}.items():
        ours = alone(propose, limits)
        yield row(f"`write_scale` with the default writer{name}", ours, note=f"{ours.result} items")

    with tempfile.TemporaryDirectory() as folder:
        ours, theirs = alone(tune_ours, folder), alone(tune_trainer, before=quiet)
        note = f"held-out loss {ours.result:.2f}, {theirs.result:.2f}"
        yield row("Tuning GPT-2 on the starter pool", ours, "`Trainer`", theirs, note)

        ours = alone(write_ours, folder, 1000)
        sizes = [25, 50, 100, 200] if devices.device() == "cpu" else [100, 250, 500, 1000]
        tried = {n: alone(write_generate, folder, sizes[-1], n, before=quiet) for n in sizes}
        size = min(tried, key=lambda n: tried[n].seconds)
        theirs = alone(write_generate, folder, 1000, size, before=quiet)
    lengths = [[len(text) for text in timing.result] for timing in (ours, theirs)]
    note = "mean length {:.1f}, {:.1f}".format(*map(np.mean, lengths))
    note += f" (Kolmogorov-Smirnov p = {ks_2samp(*lengths).pvalue:.2f})"
    yield row("1,000 items", ours, f"`generate` at its best batch size, {size}", theirs, note)

    texts = inputs.sentences(10_000, 0), inputs.sentences(2_000, 1)
    ours, theirs = alone(nearest_ours, *texts), alone(nearest_loop, *texts)
    note = f"{np.equal(ours.result, theirs.result).mean():.0%} the same"
    yield row("Nearest of 2,000 for 10,000", ours, "a loop of `Levenshtein` calls", theirs, note)
