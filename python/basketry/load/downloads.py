"""The Instacart and H&M downloads. Their layouts are fixed, so each file is typed and copied in one pass."""

import glob
from collections.abc import Mapping

from basketry.errors import InputError
from basketry.load.context import SET_ASIDE, LoadContext, format_values
from basketry.load.files import File
from basketry.load.reference_data import load_products, load_users
from basketry.load.sources import open_table
from basketry.load.table import normalise_header
from basketry.load.text_files import TextTable
from basketry.warehouse import quote_literal

INSTACART_LINE_FILES = ("order_products__prior.csv", "order_products__train.csv")
HM_TRANSACTIONS_FILE = "transactions_train.csv"
_HM_PRODUCT_COLUMNS = {"product_id": "article_id", "name": "prod_name", "variant_group": "product_code"}
_HM_PRODUCT_COLUMNS |= {"category": "product_type_name", "department": "product_group_name"}
_HM_PRODUCT_ATTRIBUTES = {"colour_group_name", "graphical_appearance_name", "department_name"}
_HM_PRODUCT_ATTRIBUTES |= {"index_name", "section_name", "garment_group_name"}
_HM_USER_ATTRIBUTES = ("FN", "Active", "club_member_status", "fashion_news_frequency")


def load_instacart(context: LoadContext, files: Mapping[str, File]) -> None:
    if missing := {"orders.csv", INSTACART_LINE_FILES[0]} - files.keys():
        label = next(iter(files.values())).label
        raise InputError(f"{label}: the Instacart download lacks {min(missing)}. Name the whole directory or zip.")
    columns = "order_id bigint, user_id bigint, eval_set varchar, order_number integer, order_dow integer, "
    columns += "order_hour_of_day integer, days_since_prior_order double?"
    _copy_rows(context, files["orders.csv"], columns, "create temp table instacart_orders as from file")
    if order_id := context.fetch_scalar("select order_id from instacart_orders group by all having count(*) > 1"):
        raise InputError(f"{files['orders.csv'].label}: order {order_id} is listed twice. Download it again.")
    order_fields = """user_id, order_number, days_since_prior_order, order_id, 'order' as event_type, 1 as quantity,
        order_dow as weekday, order_hour_of_day as hour"""
    for name in filter(files.__contains__, INSTACART_LINE_FILES):
        statement = f"""
            insert into events by name select {order_fields}, product_id, add_to_cart_order as position
            from file left join instacart_orders using (order_id)"""
        _copy_rows(context, files[name], "order_id bigint, product_id bigint, add_to_cart_order integer", statement)
    if order_id := context.fetch_scalar("select min(order_id) from events where order_number is null"):
        if context.settings.bad_rows == "refuse":
            raise InputError(
                f"{files['orders.csv'].label}: lacks order {order_id}, which has lines. Download it again."
            )
        context.excluded_counts["order not in orders.csv"] += context.fetch_scalar(
            "delete from events where order_number is null"
        )
    if not context.settings.live:
        context.execute(
            f"insert into live_events by name select {order_fields} from instacart_orders where eval_set = 'test'"
        )
    if "products.csv" in files and not context.settings.products:
        for level in ("aisle", "department"):
            columns = f"{level}_id varchar, {level} varchar"
            context.execute(f"create temp table instacart_{level}s ({columns})")
            if f"{level}s.csv" in files:
                _copy_rows(context, files[f"{level}s.csv"], columns, f"insert into instacart_{level}s from file")
        statement = """
            insert into products (product_id, name, category, department)
            select product_id, min(product_name),
                min(coalesce(aisle, aisle_id)), min(coalesce(department, department_id))
            from file left join instacart_aisles using (aisle_id) left join instacart_departments using (department_id)
            where product_id is not null group by product_id"""
        columns = "product_id varchar, product_name varchar, aisle_id varchar, department_id varchar"
        _copy_rows(context, files["products.csv"], columns, statement)


def load_hm(context: LoadContext, files: Mapping[str, File]) -> None:
    transactions = files[HM_TRANSACTIONS_FILE]
    # An article id has ten digits, and a copy that went through a data frame has lost the leading zero.
    statement = """
        insert into events (user_id, product_id, occurred_at, event_type, quantity, price, channel)
        select customer_id, printf('%010d', article_id), t_dat, 'order', 1, price, sales_channel_id from file"""
    columns = "t_dat date, customer_id varchar, article_id bigint, price double?, sales_channel_id varchar"
    _copy_rows(context, transactions, columns, statement)
    if context.fetch_scalar("select min(occurred_at) < '1900-01-01' from events"):
        raise InputError(f"{transactions.label}: t_dat is not written as 2020-09-22. Download it again.")
    if "articles.csv" in files and not context.settings.products:
        load_products(context, files["articles.csv"], _HM_PRODUCT_COLUMNS, _HM_PRODUCT_ATTRIBUTES)
        for table in ("products", "product_attributes"):
            context.execute(f"update {table} set product_id = lpad(product_id, 10, '0') where length(product_id) < 10")
        images = transactions.path.resolve().parent / "images"
        if images.is_dir():
            context.execute(f"""
                update products set image = images.file
                from glob({quote_literal(f"{glob.escape(str(images))}/*/*.jpg")}) as images
                where product_id = parse_filename(images.file, true)""")
    if "customers.csv" in files and not context.settings.users:
        load_users(context, files["customers.csv"], {}, _HM_USER_ATTRIBUTES)


def load_hm_sample(context: LoadContext, file: File) -> None:
    """Add every customer that Kaggle expects a list for, in the expected order."""
    _copy_rows(context, file, "customer_id varchar", "create temp table hm_sample as from file")
    context.execute("""
        create or replace table users as
        select user_id, users.age, sample.sample_position from users full join (
            select customer_id as user_id, min(rowid) + 1 as sample_position
            from hm_sample where customer_id is not null group by all
        ) as sample using (user_id)""")


def _copy_rows(context: LoadContext, file: File, columns: str, statement: str) -> None:
    """Execute a statement that selects `columns`, given as "name type, ...", from the view `file`."""
    types = dict(column.split() for column in columns.split(","))
    table = open_table(context, file, set(map(normalise_header, types)))
    if (missing := [name for name in types if name not in table.headers]) or not isinstance(table, TextTable):
        raise InputError(f"{file.label}: lacks the download's column {format_values(missing)}. Download it again.")
    table.column_types = {table.headers.index(name): data_type for name, data_type in types.items()}
    aliases = ", ".join(f"c{table.headers.index(name)} as {name}" for name in types)
    view = f"create or replace temp view file as select {aliases} from file_rows"
    context.excluded_counts[SET_ASIDE] += table.read(context, f"{view}; {statement}")
