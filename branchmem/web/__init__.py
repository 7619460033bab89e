"""The HTTP worker and the viewer: parse, call Memory, render."""
