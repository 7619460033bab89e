"""Turns what agents do into observations: hook or POST, then spool, drain and distilling."""
