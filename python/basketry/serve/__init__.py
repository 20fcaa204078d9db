"""The request handler, the arrays that it reads, and the HTTP server."""
