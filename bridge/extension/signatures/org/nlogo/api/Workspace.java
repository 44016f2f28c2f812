package org.nlogo.api; public interface Workspace { World world(); int behaviorSpaceRunNumber(); String getModelFileName(); }
