import java.lang.annotation.*;
import java.util.List;

/** Has the attributes of JDK 17: records and sealed classes. */
public class Records {
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.RECORD_COMPONENT, ElementType.TYPE_USE})
    @interface Unit { String value(); }

    sealed interface Shape permits Dot, Path {}

    record Dot() implements Shape {}

    record Path<T>(@Unit("mm") int width, List<T> points, T first) implements Shape {}

    public static void main(String[] args) throws Exception {
        System.out.println("READY " + new Dot() + new Path<>(1, List.of(2), 3) + Unit.class);
        System.in.read();
    }
}
