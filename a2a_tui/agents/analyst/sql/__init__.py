"""A partner's SQL over the attached tables."""
