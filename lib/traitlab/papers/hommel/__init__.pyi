from . import claims as claims
