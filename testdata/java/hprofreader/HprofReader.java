import java.io.File;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.graalvm.visualvm.lib.jfluid.heap.*;

/** Prints what VisualVM's library finds of the heap scenario in each dump, in a form that can be compared. */
public class HprofReader {
    public static void main(String[] files) throws Exception {
        for (String file : files) {
            Heap heap = HeapFactory.createHeap(new File(file));
            List<String> lines = new ArrayList<>();
            for (JavaClass type : heap.getAllClasses()) {
                if (type.getName().startsWith(System.getProperty("classes"))) addClass(type, lines);
            }
            for (GCRoot root : heap.getGCRoots()) addRoot(root, lines);
            lines.add("version " + heap.getSystemProperties().getProperty("java.version"));
            Collections.sort(lines);
            System.out.println(String.join("\n", lines) + "\nEND");
        }
    }

    static String name(JavaClass type) {
        return type.getName().replaceAll("[+/]0x\\p{XDigit}+|[+/]\\d+$", "");
    }

    static void addClass(JavaClass type, List<String> lines) {
        if (name(type).equals("Heap$Weakly")) return;
        lines.add("class " + name(type) + " extends " + name(type.getSuperClass()) + " by " + show(type.getClassLoader(), 0));
        for (FieldValue value : type.getStaticFieldValues()) {
            String field = value.getField().getName();
            if (!field.startsWith("<")) lines.add("static " + name(type) + "." + field + " " + show(value, field.equals("KEPT") ? 4 : 0));
        }
        for (Instance instance : type.getInstances()) {
            if (!name(type).equals("Heap$Loader")) lines.add("object " + show(instance, name(type).equals("Heap$Order") ? 3 : 1));
        }
    }

    static void addRoot(GCRoot root, List<String> lines) {
        if (root.getInstance() == null) return;
        String type = name(root.getInstance().getJavaClass());
        if (type.startsWith("Roots$")) lines.add("root " + type);
        if (!(root instanceof JavaFrameGCRoot)) return;
        JavaFrameGCRoot local = (JavaFrameGCRoot) root;
        if (!type.equals("Heap$InFrame")) return;
        StackTraceElement[] trace = local.getThreadGCRoot().getStackTrace();
        lines.add("root in " + trace[local.getFrameNumber()]);
        for (int i = 0; i < trace.length; i++) {
            lines.add("frame " + i + " " + trace[i].getMethodName() + " " + trace[i].getLineNumber());
        }
    }

    static String show(FieldValue value, int depth) {
        return value instanceof ObjectFieldValue ? show(((ObjectFieldValue) value).getInstance(), depth) : value.getValue();
    }

    static String show(Instance instance, int depth) {
        if (instance == null) return "null";
        String type = name(instance.getJavaClass());
        if (depth == 0 || type.contains("Thread")) return type;
        List<String> parts = new ArrayList<>();
        if (instance instanceof PrimitiveArrayInstance) {
            List<String> values = ((PrimitiveArrayInstance) instance).getValues();
            return type + values.size() + values.subList(0, Math.min(values.size(), 20));
        } else if (instance instanceof ObjectArrayInstance) {
            List<Instance> elements = ((ObjectArrayInstance) instance).getValues();
            for (int i = 0; i < elements.size(); i++) {
                if (elements.get(i) != null) parts.add(i + "=" + show(elements.get(i), depth - 1));
            }
        } else {
            for (FieldValue value : instance.getFieldValues()) parts.add(value.getField().getName() + "=" + show(value, depth - 1));
            Collections.sort(parts);
        }
        return type + parts;
    }
}
