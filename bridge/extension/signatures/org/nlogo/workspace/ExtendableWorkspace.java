package org.nlogo.workspace; public interface ExtendableWorkspace {}
