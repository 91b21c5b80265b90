"""One page in the browser on which to write rules, label rows and watch the model improve."""
