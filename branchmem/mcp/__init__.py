"""The MCP server: parse, call Memory, render."""
