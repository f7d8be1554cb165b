import java.sql.*;

/** Puts H2, a real application, to work. With an argument it then ends. */
public class Database {
    public static void main(String[] args) throws Exception {
        Class.forName("org.h2.Driver");
        Statement sql = DriverManager.getConnection("jdbc:h2:mem:shop").createStatement();
        sql.execute("create table orders(id int primary key, item varchar(20), price decimal(8, 2))");
        sql.execute("insert into orders select x, 'item ' || mod(x, 7), x / 4.0 from system_range(1, 1000)");
        ResultSet rows = sql.executeQuery("select item, sum(price) from orders group by item order by 2 desc limit 1");
        rows.next();
        System.out.println("READY " + rows.getString(1) + " " + rows.getString(2));
        if (args.length == 0) System.in.read();
    }
}
