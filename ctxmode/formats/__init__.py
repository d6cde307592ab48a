"""The formats that ctxmode knows: how each is recognised, turned into text, digested and outlined."""
