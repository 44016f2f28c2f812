package org.nlogo.workspace; public class ExtensionManager implements org.nlogo.api.ExtensionManager { public native ExtendableWorkspace workspace(); }
