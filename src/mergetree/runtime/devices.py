"""The PyTorch device that a user asked for. Nothing imports PyTorch unless one was."""

from typing import Any

from mergetree.errors import InputError


def device_of(given: Any) -> Any:
    """Give a working ``torch.device``, or None for this machine's own threads."""
    if given is None or (isinstance(given, str) and given.casefold() == "cpu"):
        return None
    try:
        import torch
    except ImportError as error:
        raise InputError('`device` needs PyTorch: pip install "mergetree[gpu]".') from error
    try:
        device = torch.device(given.lower() if isinstance(given, str) else given)
        torch.zeros(1, device=device).cpu()
    except Exception as error:  # Each backend has its own kind of error for being absent.
        reason = str(error).strip().partition("\n")[0].partition(". ")[0].rstrip(".")
        raise InputError(
            f"The device {given} cannot be used: {reason}. Leave out `device` to use the processor."
        ) from error
    return device
