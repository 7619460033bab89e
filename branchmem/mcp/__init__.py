"""The MCP server: parse, call Memory, render."""


def serve() -> None:
    """Answer on stdin and stdout until the client closes them."""
    from pydantic import BaseModel

    # The SDK defines hundreds of models as it is imported, and a session needs a few of them.
    BaseModel.model_config["defer_build"] = True

    from branchmem.mcp import server

    server.run()
