"""An agent served by a language model behind an OpenAI-compatible endpoint."""
