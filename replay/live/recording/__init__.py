"""Recording a websocket, file or pipe to a directory of compressed hourly files."""
