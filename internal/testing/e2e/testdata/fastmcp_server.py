"""A FastMCP server that wants a sign-in, and approves it at once. It prints its URL."""

import socket
import sys

import uvicorn
from fastmcp import FastMCP
from fastmcp.server.auth.providers.in_memory import InMemoryOAuthProvider
from mcp.server.auth.settings import ClientRegistrationOptions
from mcp.shared.auth import OAuthClientInformationFull

listener = socket.create_server(("127.0.0.1", 0))
origin = f"http://127.0.0.1:{listener.getsockname()[1]}"
auth = InMemoryOAuthProvider(base_url=origin, client_registration_options=ClientRegistrationOptions(enabled=True))
for method in ("client_secret_basic", "client_secret_post"):
    auth.clients[method] = OAuthClientInformationFull(
        client_id=method,
        client_secret="the-secret",
        token_endpoint_auth_method=method,
        redirect_uris=[sys.argv[1]],
    )
server = FastMCP("python", auth=auth)


@server.tool
def greet(name: str) -> str:
    """Greets a person."""
    return f"Hello, {name}"


@server.tool
def expire() -> str:
    """Has every access token refused from now on."""
    auth.access_tokens.clear()
    return "expired"


print(origin + "/mcp", flush=True)
uvicorn.Server(uvicorn.Config(server.http_app(), log_level="warning")).run([listener])
