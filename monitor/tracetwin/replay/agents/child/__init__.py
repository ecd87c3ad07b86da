"""What runs beside the user's code, in processes of its own. Keep its imports light."""
