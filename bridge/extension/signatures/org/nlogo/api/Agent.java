package org.nlogo.api; public interface Agent { long id(); Object getVariable(int index); void setVariable(int index, Object value) throws Exception; }
