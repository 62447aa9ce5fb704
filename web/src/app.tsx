document.body.append("Granary");
