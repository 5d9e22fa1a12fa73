"""`diagnose --report`: one self-contained page of verdicts and the evidence for them."""
