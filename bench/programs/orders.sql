-- Builds, indexes, joins and sorts a table of orders, then drops it.
create table orders as
with recursive numbers(n) as (select 1 union all select n + 1 from numbers where n < 150000)
select n as id, 'customer ' || (n * 7919 % 5003) as customer, n * 104729 % 1000 as amount,
       printf('%040x', n * 2654435761) as note
from numbers;
create index by_customer on orders(customer, amount);
select count(*), sum(a.amount) from orders a
join (select customer, max(amount) as top from orders group by customer) b
  on a.customer = b.customer and a.amount = b.top;
select count(distinct upper(substr(note, 34))), length(group_concat(customer)) from orders;
drop table orders;
