"""Turn text, data and files from the bus into inert lines. Nothing here touches a widget."""
