"""The one owner of the class shares. docs/class-shares.md derives what is here."""
