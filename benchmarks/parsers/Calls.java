// Prints the methods and calls of the Java files named on standard input. See ../symbols.py.
import com.sun.source.tree.*;
import com.sun.source.util.*;
import java.io.*;
import javax.tools.*;

class Calls {
  public static void main(String[] arguments) throws IOException {
    var compiler = ToolProvider.getSystemJavaCompiler();
    var names = new BufferedReader(new InputStreamReader(System.in)).lines().toList();
    var files = compiler.getStandardFileManager(null, null, null).getJavaFileObjectsFromStrings(names);
    var task = (JavacTask) compiler.getTask(null, null, null, null, null, files);
    var positions = Trees.instance(task).getSourcePositions();
    for (var unit : task.parse()) {
      new TreeScanner<Void, Void>() {
        void show(String kind, Object name, Tree endsAtName) {
          var line = unit.getLineMap().getLineNumber(positions.getEndPosition(unit, endsAtName));
          System.out.println(kind + " " + name + " " + unit.getSourceFile().getName() + " " + line);
        }

        public Void visitMethod(MethodTree method, Void none) {
          if (method.getReturnType() != null) show("def", method.getName(), method.getReturnType());
          return super.visitMethod(method, none);
        }

        public Void visitMethodInvocation(MethodInvocationTree call, Void none) {
          var callee = call.getMethodSelect();
          show("call", callee instanceof MemberSelectTree member ? member.getIdentifier() : callee, callee);
          return super.visitMethodInvocation(call, none);
        }
      }.scan(unit, null);
    }
  }
}
