package demo.scala

// Two callers of one method, through closures and collections.
object Split {
  def work(seconds: Double): Double = (1 to 2).map(_ => demo.Work.burn(seconds / 2)).sum

  def heavy(seconds: Double): Double = work(3 * seconds) // in heavy

  def light(seconds: Double): Double = work(seconds)

  def main(arguments: Array[String]): Unit = {
    work(0)
    val times = List.fill(5)((heavy(0.04), light(0.04)))
    println("truth heavy " + times.map(_._1).sum)
    println("truth light " + times.map(_._2).sum)
  }
}
