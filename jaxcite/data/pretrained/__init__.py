"""Pretrained text encoders. They need the extra `encoders`, and run on this machine."""
