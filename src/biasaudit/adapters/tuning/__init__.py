"""Fine-tune a pretrained recogniser with transformers."""
