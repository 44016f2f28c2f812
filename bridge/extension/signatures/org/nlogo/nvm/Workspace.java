package org.nlogo.nvm; public interface Workspace extends org.nlogo.api.Workspace { String behaviorSpaceExperimentName(); }
