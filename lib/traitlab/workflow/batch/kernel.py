"""The kernel of a batch run: this very Python, and given up on if it idles in mid-cell."""

import os
from collections.abc import Mapping
from typing import Any

from jupyter_client.asynchronous import AsyncKernelClient
from jupyter_client.channels import AsyncZMQSocketChannel
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from traitlets import Type

# nbclient asks about once a second whether the kernel lives, for as long as it waits on a cell.
# Counting questions and not seconds keeps a laptop's sleep from looking like a hang.
PATIENCE = 60
# Huge pages spare PyTorch a page fault for every fresh tensor: a fifth of a GPT-2 training step.
_FASTER = {"THP_MEM_ALLOC_ENABLE": "1"}


class _Broadcasts(AsyncZMQSocketChannel):
    """The kernel's outputs, which also tell whether it is working on a cell."""

    is_idle, silence = False, 0

    async def get_msg(self, timeout: float | None = None) -> dict[str, Any]:  # type: ignore[override]
        message = await super().get_msg(timeout)
        self.silence = 0
        if message["parent_header"].get("msg_type") == "execute_request":
            state = message["content"].get("execution_state")
            self.is_idle = state == "idle" if state else self.is_idle
        return message


def watched_kernel(environment: Mapping[str, str]) -> Any:
    """Return a kernel manager's class for one notebook. A busy kernel may take any time."""
    stalled = False

    class Client(AsyncKernelClient):
        iopub_channel_class = Type(_Broadcasts)  # type: ignore[assignment]

        async def is_alive(self) -> bool:
            nonlocal stalled
            broadcasts: Any = self.iopub_channel
            broadcasts.silence += 1
            stalled |= broadcasts.is_idle and broadcasts.silence > PATIENCE
            return not stalled and await super().is_alive()

    class Manager(AsyncKernelManager):
        client_factory = Type(Client)

        def _kernel_spec_manager_default(self) -> KernelSpecManager:
            # An installed kernel named `python3` may belong to another environment.
            return KernelSpecManager(kernel_dirs=[])

        async def start_kernel(self, **options: Any) -> None:  # type: ignore[override]
            await super().start_kernel(**options, env={**_FASTER, **os.environ, **environment})

        @staticmethod
        def cause_of_death() -> str:
            if stalled:
                return "The kernel sat idle and never answered. Run again to resume."
            return "The kernel died, most often for lack of memory."

    return Manager
