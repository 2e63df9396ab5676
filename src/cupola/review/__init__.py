"""The local web app in which a person reviews and corrects results, and its JSON API."""
