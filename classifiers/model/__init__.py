"""A user's own ONNX image classifier, from a folder or the Hugging Face hub."""
