namespace Extra
{
	public class Plugin
	{
		public static int Twice(int number)
		{ // @twice
			return 2 * number; // @doubled
		}
	}
}
