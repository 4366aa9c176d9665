"""Labels that come back: their events, the corpus they add up to, and which pages to ask about."""
