"""What has to be shown before an edit counts as safe."""
