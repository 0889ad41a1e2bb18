"""BUFR: finding its messages, and the sequences of ASCAT and ERS."""
