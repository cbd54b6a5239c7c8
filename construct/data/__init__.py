"""From files to labelled examples, and which of them may be held out."""
