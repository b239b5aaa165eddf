"""The gates that judge every tool call, and the pipeline that orders them."""
