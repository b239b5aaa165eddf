"""The model worker and its client. The only importer of litellm."""
