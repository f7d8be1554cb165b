import java.io.File;
import java.util.Comparator;
import org.graalvm.visualvm.lib.jfluid.heap.*;

/** Asks VisualVM's library for a dump's largest "classes", or for its "leaks": the objects that retain most. */
public class Analyze {
    static final int SHOWN = 20;

    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[1]));
        if (args[0].equals("classes")) {
            heap.getAllClasses().stream().sorted(Comparator.comparingLong(JavaClass::getAllInstancesSize).reversed()).limit(SHOWN)
                .forEach(type -> System.out.println(type.getAllInstancesSize() + " " + type.getInstancesCount() + " " + type.getName()));
        } else {
            for (Instance instance : heap.getBiggestObjectsByRetainedSize(SHOWN)) {
                System.out.println(instance.getJavaClass().getName() + " retains " + instance.getRetainedSize());
            }
        }
    }
}
