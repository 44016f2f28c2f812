package org.nlogo.core; public class Syntax {}
