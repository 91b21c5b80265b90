"""How `LabelModel` weighs plain votes. Start at shrinkage.py."""
