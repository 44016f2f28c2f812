package org.nlogo.api; public interface Context { Agent getAgent(); MersenneTwisterFast getRNG(); String attachCurrentDirectory(String path) throws java.net.MalformedURLException; }
