package imosbridge;

import java.io.File;
import java.lang.reflect.Field;
import java.lang.reflect.InvocationTargetException;
import java.util.Set;
import java.util.function.Consumer;

/** Reports each path that a model resolves, before NetLogo or an extension uses it. */
public final class FileObserver {
  private static final Set<String> PATH_METHODS = Set.of("attachPrefix", "openFile", "setPrefix");

  private FileObserver() {}

  /** Wraps the workspace's file manager, through which every file primitive resolves its path. */
  public static void install(Object workspace, Consumer<String> observer)
      throws ReflectiveOperationException {
    Object manager = Reflection.invoke(workspace, "fileManager");
    Object proxy =
        Reflection.createProxy(
            "org.nlogo.nvm.FileManager",
            (self, method, inputs) -> {
              if (PATH_METHODS.contains(method.getName()) && inputs[0] instanceof String) {
                String path = (String) inputs[0];
                observer.accept(
                    new File(path).isAbsolute()
                        ? path
                        : Reflection.invoke(manager, "prefix") + path);
              }
              try {
                return method.invoke(manager, inputs);
              } catch (InvocationTargetException error) {
                throw error.getCause();
              }
            });
    // NetLogo has neither a listener for file access nor a setter for the manager.
    Class<?> owner = Reflection.findMethod(workspace, "fileManager", 0).getDeclaringClass();
    Field field = owner.getDeclaredField("fileManager");
    field.setAccessible(true);
    field.set(workspace, proxy);
  }
}
