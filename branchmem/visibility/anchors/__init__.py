"""Which commit holds an observation's work?"""
