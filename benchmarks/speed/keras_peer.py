"""The paper's VAE the usual Keras way: one model a run, trained by `fit`."""

import pandas as pd

from traitlab.core.devices import load_keras
from traitlab.factors.held_out import column_correlations, split_people, z_scores
from traitlab.factors.vae import gaussian

LAYERS = ("encoder", "latent", "decoder", "output")


def keras_vae(n_items, n_latent, kl_weight=lambda: 1.0):
    """Build the same network and loss as an ordinary Keras model."""
    keras = load_keras()
    ops, dense = keras.ops, keras.layers.Dense

    class Autoencoder(keras.Model):
        def __init__(self):
            super().__init__()
            self.encoder = keras.Sequential([dense(2 * n_items, "relu"), dense(2 * n_latent)])
            self.decoder = keras.Sequential([dense(2 * n_items, "relu"), dense(n_items)])
            self.seeds = keras.random.SeedGenerator(0)

        def call(self, z, training=False):
            missing = ops.isnan(z)
            z = ops.where(missing, 0.0, z)
            means, logs = ops.split(self.encoder(z), 2, axis=-1)
            noise = keras.random.normal(ops.shape(means), seed=self.seeds)
            error = ops.where(missing, 0.0, self.decoder(means + ops.exp(logs / 2) * noise) - z)
            divergence = ops.sum(means**2 + ops.exp(logs) - 1 - logs, axis=-1) / 2
            weight = kl_weight() if training else 1.0
            self.add_loss(ops.mean(ops.sum(error**2, axis=-1) / 2 + weight * divergence))
            return means

    return Autoencoder()


def train_usually(training, validation, n_latent, run):
    """Adam at 1e-3 on batches of 128, with a patience of 10 epochs."""
    keras = load_keras()
    model = keras_vae(training.shape[1], n_latent)
    model.compile(keras.optimizers.Adam(1e-3))
    stop = keras.callbacks.EarlyStopping(patience=10, restore_best_weights=True)
    options = {"validation_data": (validation,), "callbacks": [stop], "verbose": 0}
    model.fit(training, batch_size=128, epochs=1000, **options)
    return model


def train_with_our_schedule(training, validation, n_latent, run):
    """The ordinary model, with `fit_vae`'s starting weights, rates and number of steps."""
    keras, (n_people, n_items) = load_keras(), training.shape
    ops, schedule = keras.ops, gaussian.plan(n_people, n_items)
    total = schedule.epochs * schedule.steps

    class Adam(keras.optimizers.Adam):
        def update_step(self, gradient, variable, learning_rate):
            fan_in = variable.shape[0] if len(variable.shape) == 2 else 1
            fall = (1 - progress()) / (0.95 - schedule.hold)
            share = ops.clip(ops.minimum(progress() / 0.05, fall), 0, 1)
            super().update_step(gradient, variable, learning_rate * share / fan_in**0.5)

    def progress():
        return ops.cast(optimiser.iterations + 1, "float32") / total

    optimiser = Adam(schedule.learning_rate, *schedule.decays)
    model = keras_vae(n_items, n_latent, lambda: ops.minimum(0.25 + 2.5 * progress(), 1.0))
    model(training[:1])
    start = gaussian.initial_weights(n_items, 2 * n_items, n_latent, run + 1, seed=0)
    arrays = [start[f"{layer}_{part}"][run] for layer in LAYERS for part in ("kernel", "bias")]
    for variable, array in zip(model.trainable_weights, arrays, strict=True):
        variable.assign(array.reshape(variable.shape))
    model.compile(optimiser)
    epochs = round(total * schedule.batch_size / n_people)
    model.fit(training, batch_size=128, epochs=epochs, validation_data=(validation,), verbose=0)
    return model


def one_at_a_time(train, answers, n_latent, runs):
    """Train on `fit_vae`'s splits, and judge each run as it does."""
    keras, values = load_keras(), answers.to_numpy("float32")
    splits, rows = split_people(len(values), runs, seed=0), []
    for run in range(runs):
        keras.utils.set_random_seed(run)
        z, test = z_scores(values, values[splits.seen(run)]), z_scores(values[splits.test[run]])
        model = train(z[splits.training[run]], z[splits.validation[run]], n_latent, run)
        means = keras.ops.convert_to_numpy(model(test))
        loss = float(model.losses[0])
        rebuilt = keras.ops.convert_to_numpy(model.decoder(means))
        n_used = (means.var(axis=0) > gaussian.USED_VARIANCE).sum()
        rows.append((loss, column_correlations(test, rebuilt).mean(), n_used))
    return pd.DataFrame(rows, columns=["loss", "reconstruction", "n_used"])
