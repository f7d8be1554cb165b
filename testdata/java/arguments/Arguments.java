import java.lang.management.ManagementFactory;
import java.util.Properties;

/** Asks for the JVM's options, as a monitoring agent does, and puts its own properties in front of the JVM's. */
public class Arguments {
    public static void main(String[] args) throws Exception {
        ManagementFactory.getRuntimeMXBean().getInputArguments();
        System.setProperty("inherited", "\u8336");
        System.setProperty("hostile", "overridden");
        Properties own = new Properties(System.getProperties());
        own.setProperty("hostile", "\033[2J\n");
        System.setProperties(own);
        System.out.println("READY");
        Thread.sleep(Long.MAX_VALUE);
    }
}
