"""Hiding secrets. All that is on its way to a model, a log, the screen or another program passes through here."""

from ethos.masking.mask import Mask
from ethos.masking.matching import KEY_MARK, MARKS
from ethos.masking.sources import env_file_variables, is_env_file

__all__ = ["KEY_MARK", "MARKS", "Mask", "env_file_variables", "is_env_file"]
