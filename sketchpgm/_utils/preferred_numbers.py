"""The standard component values, which the generator writes and the text reader expects."""

E12_MANTISSAS = ("10", "12", "15", "18", "22", "27", "33", "39", "47", "56", "68", "82")
