package org.nlogo.api; public interface ExtensionManager {}
