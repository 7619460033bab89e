"""Brings observations back: lists, search, the timeline and the briefing."""
