"""The starting point of EM: which parameters lack one, proposals, and the search among them."""
